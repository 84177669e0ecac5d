from aeroviz.cli import main

main()

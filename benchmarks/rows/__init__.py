"""One module for each group of rows; each row is a function from a size to a `Result`."""

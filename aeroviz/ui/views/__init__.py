"""The views, sub-views and pages: every `View` with a key in these modules is in the app."""

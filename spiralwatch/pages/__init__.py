"""The pages for people, as HTML text. `api/html.py` and the routes serve them."""

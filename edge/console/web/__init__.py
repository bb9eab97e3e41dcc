"""The console's pages.

`application` gathers the routes of the modules that have some. Every request passes `guard`, FastAPI then binds its
query or form to the handler's parameters, and the handler answers through its `Visit`. The handlers hold no SQL.
"""

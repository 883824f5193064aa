"""The ASGI application, its routes and the console."""

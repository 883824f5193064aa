"""Scoring of files: streamed, resumable, on threads or on a Dask cluster."""

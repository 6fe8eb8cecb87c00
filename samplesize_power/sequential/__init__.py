"""When is there enough data to stop?"""

__all__: list[str] = []

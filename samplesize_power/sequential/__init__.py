"""When is there enough data to stop?"""

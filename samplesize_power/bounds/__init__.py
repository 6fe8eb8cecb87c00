"""How many values guarantee a bounded mean?"""

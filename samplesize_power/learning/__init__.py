"""How much training data, and how well does it cover the features?"""

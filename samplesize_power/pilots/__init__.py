"""How much more data does a fitted model, or a simulated test, need?"""

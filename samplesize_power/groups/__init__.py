"""How much data tells two groups, or two models, apart?"""

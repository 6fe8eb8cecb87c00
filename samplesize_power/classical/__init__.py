"""How much data do statsmodels' t, z, F and chi-square tests need?"""

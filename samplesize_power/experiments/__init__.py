"""How large a trial picks the better treatment for a population?"""

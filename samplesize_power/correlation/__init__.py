"""Are two variables related, and how many pairs would show it?"""

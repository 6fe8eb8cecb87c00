"""How large must a study of several factors, visits or periods be, on assumptions alone?"""

"""What is a record in time worth, did it change, and how much longer must it be?"""

"""What false_accusations.py and missed_faults.py are made of."""

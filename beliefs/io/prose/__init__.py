"""Reading a vote out of free text."""

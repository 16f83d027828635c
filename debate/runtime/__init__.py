"""Getting questions answered: the client, the scheduler, the budget and the journal. It knows no protocol."""

"""Workers on Ray, where each bundle of work is a Tune trial."""

"""What a report shows, as charts, tables and sentences that know nothing of a medium."""

"""Eye tracking in the Brain Imaging Data Structure (BIDS), in and out."""

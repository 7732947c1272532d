"""Finding disks and OSTs that are slower than their peers."""

"""What any Linux server tells about itself."""

"""The bursts of I/O that an application's runs share."""

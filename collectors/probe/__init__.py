from collectors.sources import ServerSource

SERVER_SOURCES: tuple[ServerSource, ...] = ()

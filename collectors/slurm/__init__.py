from collectors.formats import Format
from collectors.sources import ServerSource

SERVER_SOURCES: tuple[ServerSource, ...] = ()
FORMATS: tuple[Format, ...] = ()

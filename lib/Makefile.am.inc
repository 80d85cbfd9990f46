noinst_LIBRARIES += libbase.a
libbase_a_SOURCES =
libbase_a_SOURCES += lib/base.c lib/base.h
libbase_a_SOURCES += lib/codec.h
libbase_a_SOURCES += lib/db.c lib/db.h
libbase_a_SOURCES += lib/log.c lib/log.h
libbase_a_SOURCES += lib/version.h
libbase_a_SOURCES += lib/xattrs.c lib/xattrs.h

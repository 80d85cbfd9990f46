noinst_LIBRARIES += libstore.a
libstore_a_SOURCES =
libstore_a_SOURCES += store/import.c store/import.h store/import_private.h
libstore_a_SOURCES += store/import_change.c
libstore_a_SOURCES += store/import_file.c
libstore_a_SOURCES += store/import_sweep.c

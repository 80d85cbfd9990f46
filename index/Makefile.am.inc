noinst_LIBRARIES += libindex.a
libindex_a_SOURCES = index/index.h

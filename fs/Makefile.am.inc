noinst_LIBRARIES += libfs.a
libfs_a_SOURCES =
libfs_a_SOURCES += fs/answer.c fs/answer.h fs/answers.c
libfs_a_SOURCES += fs/answer_query.c
libfs_a_SOURCES += fs/answer_reindex.c
libfs_a_SOURCES += fs/answer_status.c
libfs_a_SOURCES += fs/answer_time.c
libfs_a_SOURCES += fs/control.c fs/control.h

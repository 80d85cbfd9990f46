AC_INIT([pastfs], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([store/store.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability -Wno-override])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_SUBST([ARFLAGS], [cr])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.70])
PKG_CHECK_MODULES([FUSE], [fuse3 >= 3.14])
PKG_CHECK_MODULES([ROCKSDB], [rocksdb >= 7.8])
PKG_CHECK_MODULES([GIT2], [libgit2 >= 1.1])
PKG_CHECK_MODULES([B2], [libb2])
AC_CHECK_LIB([b2], [blake2b_ref],
    [AC_DEFINE([HAVE_BLAKE2B_REF], [1], [libb2 has several BLAKE2b, and exports the portable one.])],
    [], [$B2_LIBS])
PKG_CHECK_MODULES([ZSTD], [libzstd])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.87])
PKG_CHECK_EXISTS([fuse3 >= 3.17.1],
    [AC_DEFINE([HAVE_FUSE_TMPFILE], [1], [libfuse passes on the requests for O_TMPFILE.])])
AC_DEFINE([FUSE_USE_VERSION], [35], [The libfuse API that the daemon is written to.])

WARNINGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
-Wold-style-definition -Wpointer-arith -Wundef -Wvla -Wwrite-strings -Wimplicit-fallthrough \
-Wno-missing-field-initializers"
AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--disable-werror], [let compiler warnings pass, as outside a git checkout])],
    [], [test -e "$srcdir/.git" || enable_werror=no])
AS_IF([test "$enable_werror" != no], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_ARG_ENABLE([sanitize],
    [AS_HELP_STRING([--enable-sanitize=LIST], [build with address,undefined (the default) or thread])],
    [], [enable_sanitize=no])
AS_IF([test "$enable_sanitize" = yes], [enable_sanitize=address,undefined])
# Linked dynamically, GCC's UBSan ignores log_path beside ASan, ASan refuses LD_PRELOAD, and TSan
# misses the calls that a preloaded library takes.
AS_IF([test "$enable_sanitize" != no],
    [SANITIZE="-fsanitize=$enable_sanitize -fno-sanitize-recover=all -fno-omit-frame-pointer \
-static-libasan -static-libubsan -static-libtsan"])
AC_SUBST([SANITIZE])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

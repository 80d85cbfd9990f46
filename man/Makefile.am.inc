dist_man_MANS += man/pastfs.1
dist_man_MANS += man/pastfs-mount.8
dist_man_MANS += man/pastfs-query.1
dist_man_MANS += man/pastfs-reindex.8
dist_man_MANS += man/pastfs-status.1
dist_man_MANS += man/pastfs-umount.8
dist_man_MANS += man/pastfs-import.1
dist_man_MANS += man/pastfs-times.7

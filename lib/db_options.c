/* How RocksDB is set up, and each family in it. */
#include "lib/db_private.h"

#include <unistd.h>

enum {
    /* RocksDB aborts if it cannot write its own log, so it gets to say nothing. */
    HEADER_LOG_LEVEL = 5,
    /* An open table keeps its index in memory, and reading a closed one has to load that first. */
    OPEN_TABLES_MAX = 2000,
};

static const char DATABASE_OPTIONS[] =
    "create_missing_column_families=true;keep_log_file_num=1;"
    "allow_fallocate=false;max_total_wal_size=67108864;db_write_buffer_size=100663296;"
    "max_background_jobs=3;stats_dump_period_sec=0;stats_persist_period_sec=0;"
    "max_manifest_file_size=8388608;skip_stats_update_on_db_open=true;"
    "skip_checking_sst_file_sizes_on_db_open=true;max_file_opening_threads=1;"
    "advise_random_on_open=false;allow_concurrent_memtable_write=false";

static const char FAMILY_OPTIONS[] =
    "write_buffer_size=16777216;max_write_buffer_number=4;compression=kLZ4Compression;"
    "bottommost_compression=kZSTD;level_compaction_dynamic_level_bytes=true;"
    "max_bytes_for_level_base=67108864;target_file_size_base=33554432";

/* A key tends to go near the last one of its kind, which its first byte gives. */
#define HINT_BY_KIND "memtable_insert_with_hint_prefix_extractor=capped:1;"

static const struct family {
    const char *name;
    const char *options;
    size_t block_size;
    bool filtered; /* a table of it is often asked for keys that it lacks */
    bool uncached; /* has a cache of its own, and would only flush the others out of this one */
    bool paged;    /* its index and filter grow with the content, so they are cached in pieces */
} FAMILIES[DB_FAMILIES] = {
    [DB_TREE] = {"default",
                 HINT_BY_KIND
                 "memtable_whole_key_filtering=true;memtable_prefix_bloom_size_ratio=0.02",
                 4096, true},
    [DB_HISTORY] = {"history", HINT_BY_KIND, 8192, true, .paged = true},
    [DB_UPDATES] = {"updates", "bottommost_compression=kLZ4Compression", 8192, false},
    [DB_EPI] = {"epi", "", 16384, false},
    [DB_MRST] = {"mrst", "", 16384, false},
    /* A compaction needs room for a copy of what it takes on, and may have only the reserve. */
    [DB_OBJECTS] = {"objects",
                    "target_file_size_base=16777216;max_compaction_bytes=16777216;"
                    "compression=kNoCompression;bottommost_compression=kDisableCompressionOption;"
                    "optimize_filters_for_hits=true",
                    8192, true, true},
    [DB_HASHES] = {"hashes",
                   "compression=kNoCompression;bottommost_compression=kDisableCompressionOption;"
                   "memtable_whole_key_filtering=true;memtable_prefix_bloom_size_ratio=0.02",
                   4096, true, .paged = true},
};

const char *db_family_name(enum db_family family)
{
    return FAMILIES[family].name;
}

static void set_table_options(struct db *db, const struct family *family,
                              rocksdb_options_t *options)
{
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_block_based_options_set_format_version(table, 5); /* the newest that 7.8 reads */
    rocksdb_block_based_options_set_block_size(table, family->block_size);
    rocksdb_block_based_options_set_block_cache(table, db->cache);
    rocksdb_block_based_options_set_no_block_cache(table, family->uncached);
    if (family->filtered)
        rocksdb_block_based_options_set_filter_policy(table,
                                                      rocksdb_filterpolicy_create_bloom_full(10));
    if (family->paged) {
        rocksdb_block_based_options_set_index_type(
            table, rocksdb_block_based_table_index_type_two_level_index_search);
        rocksdb_block_based_options_set_partition_filters(table, true);
    }
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_block_based_options_destroy(table);
}

int db_make_options(struct db *db, enum db_family family, bool create)
{
    g_autofree char *settings =
        g_strjoin(";", DATABASE_OPTIONS, FAMILY_OPTIONS, FAMILIES[family].options, NULL);
    rocksdb_options_t *defaults = rocksdb_options_create();
    rocksdb_options_t *options = db->options[family] = rocksdb_options_create();
    char *message = NULL;
    rocksdb_get_options_from_string(defaults, settings, options, &message);
    rocksdb_options_destroy(defaults);

    rocksdb_options_set_create_if_missing(options, create);
    rocksdb_options_set_max_open_files(options, MIN(OPEN_TABLES_MAX, sysconf(_SC_OPEN_MAX) / 2));
    rocksdb_options_set_info_log_level(options, HEADER_LOG_LEVEL);
    rocksdb_options_add_compact_on_deletion_collector_factory(options, 4096, 2048);
    set_table_options(db, &FAMILIES[family], options);
    return db_outcome(message);
}

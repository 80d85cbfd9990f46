/*
 * Two small files that vouch for what RocksDB had made durable.
 *
 * RocksDB takes a log or a manifest that ends in damage for one whose writing was cut short. It
 * opens without the rest, and deletes what that had named. So `synced` holds a sequence number that
 * was on disk, and `manifest.copy` the manifest as it once was on disk. Each is true whenever it is
 * whole, however old, so neither is ever synced, and one that is damaged or missing says nothing.
 */
#pragma once

#include "lib/base.h"

struct witness;

/* For a database that has just been opened. It is for one thread at a time, and never fails. */
struct witness *witness_new(const char *directory);
void witness_free(struct witness *witness);
void witness_note_synced(struct witness *witness, uint64_t sequence);
void witness_note_manifest(struct witness *witness);

/* The sequence number that an opening must reach. */
uint64_t witness_synced(const char *directory);

/* The name of the manifest that is in force, or NULL. */
char *manifest_name(const char *directory);

/* If the manifest has lost what the copy vouches for, its name and what it should hold. Or NULL. */
GBytes *witness_mended_manifest(const char *directory, char **name);

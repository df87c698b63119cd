// SPDX-License-Identifier: BSD-2-Clause
/* A piece is zigzag-coded differences. In the file, the place of the piece before it follows it. */
#include "analysis/columns.h"

#include <fcntl.h>
#include <unistd.h>

#include "capture/fields.h"

#define MAX_HELD_BYTES (8 << 20)
#define MIN_PIECE_BYTES 256

/* As it is stored after a piece. */
struct column_piece {
	u64 size;
	u64 end; /* in the file, that of the piece before; while reading, its own */
};

/* Not /tmp, which is often memory too. */
static const char *folder(void)
{
	return getenv("TMPDIR") ?: "/var/tmp";
}

static void give_up(struct column_store *store)
{
	store->error =
		store->error ?:
			       fail(errno,
				    "cannot use a temporary file in %s: %m. Name a folder with room in TMPDIR",
				    folder());
}

static void open_file(struct column_store *store)
{
	char *path = concat(folder(), "/inftrace.XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0 || unlink(path) || !(store->file = fdopen(fd, "w+")))
		give_up(store);
	free(path);
}

static void store_tail(struct column_store *store, struct number_column *column)
{
	struct column_piece piece = { arrlenu(column->tail), column->stored_end };

	if (!store->file && !store->error)
		open_file(store);
	if (!store->error && (fwrite(column->tail, piece.size, 1, store->file) != 1 ||
			      fwrite(&piece, sizeof(piece), 1, store->file) != 1))
		give_up(store);
	column->stored_end = store->file_bytes += piece.size + sizeof(piece);
	arrfree(column->tail);
}

void column_add(struct column_store *store, struct number_column *column, u64 value)
{
	size_t size = arrlenu(column->tail);

	store->columns += !column->count++;
	append_number(&column->tail, zigzag(value - column->last));
	column->last = value;
	store->added_bytes += arrlenu(column->tail) - size;
	if (store->added_bytes > MAX_HELD_BYTES && size >= MIN_PIECE_BYTES &&
	    size * store->columns >= MAX_HELD_BYTES)
		store_tail(store, column);
}

static bool read_before(struct column_store *store, u64 end, void *bytes, size_t size)
{
	if (!store->error && (fflush(store->file) || pread(fileno(store->file), bytes, size,
							   (off_t)(end - size)) != (ssize_t)size))
		give_up(store);
	return !store->error;
}

void column_begin_reading(struct column_store *store, const struct number_column *column)
{
	struct column_piece piece = {};

	array_clear(store->pieces);
	for (u64 end = column->stored_end; end && read_before(store, end, &piece, sizeof(piece));
	     end = piece.end)
		arrput(store->pieces, ((struct column_piece){ piece.size, end - sizeof(piece) }));
	store->tail = column->tail;
	store->numbers = (struct fields){};
	store->last = 0;
}

static void read_piece(struct column_store *store)
{
	const u8 *bytes = store->tail;

	if (arrlen(store->pieces)) {
		struct column_piece piece = arrpop(store->pieces);

		arrsetlen(store->piece, piece.size);
		bytes = read_before(store, piece.end, store->piece, piece.size) ? store->piece :
										  NULL;
	}
	if (bytes)
		store->numbers = (struct fields){ bytes, bytes + arrlen(bytes) };
}

u64 column_next(struct column_store *store)
{
	if (store->numbers.at == store->numbers.end)
		read_piece(store);
	return store->last += unzigzag(get_number(&store->numbers));
}

void column_release(struct number_column *column)
{
	arrfree(column->tail);
}

void column_store_release(struct column_store *store)
{
	if (store->file)
		fclose(store->file);
	arrfree(store->pieces);
	arrfree(store->piece);
}

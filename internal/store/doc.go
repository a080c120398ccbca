// Package store owns the database: SQLite and PostgreSQL behind one interface,
// migrations, group commit, and notifying those who wait for a change.
//
// It holds no business SQL. Each package keeps its own statements, written once
// for both engines. Every table has a "ws" column, and in every statement $1 is
// the workspace, which the store binds. A statement's own arguments therefore
// start at $2, and it cannot forget whose rows it asks for. The file tables.go
// names the package that owns each table, and says where its rows may be copied.
//
// # One write
//
// A caller passes [Workspace.Write] an operation, which is a function of a [Tx].
//
//  1. Write puts the operation in the workspace's queue, and blocks (workspace.go).
//  2. The workspace's one writer goroutine takes all that has queued as a batch,
//     begins a transaction, and locks the workspace's row (batch.go).
//  3. The operations run in turn, each inside a savepoint, so that one that fails
//     is rolled back and the others are not (savepoint.go). Since they take turns,
//     an operation may check and then write, and [Tx.NextSeq] gives it a place in the
//     one order that all readers see.
//  4. An operation names the topics that it has changed with [Tx.Notify]. Others
//     that have returned [Park] for those topics run again, still in the same
//     transaction (park.go).
//  5. The batch commits with one sync of the disk. This is group commit: a lone
//     write waits for nothing, and a burst shares the cost.
//  6. Only then does Write return, and are watchers woken (notify.go). On
//     PostgreSQL the commit also sends a NOTIFY, which wakes those in other
//     processes (postgres_notify.go).
//
// [Workspace.Read] takes none of these steps. It runs on a snapshot, beside the writer.
//
// # What keeps writes fast
//
//   - [Workspace.WritePipelined] sends the statements of several operations
//     together (pipeline.go), and on PostgreSQL joins their rows (postgres_insert.go).
//   - [CachedRow] answers the commonest queries from memory (cache.go).
//   - On PostgreSQL, statements are buffered until an answer is needed (postgres_tx.go).
//   - On SQLite, checkpoints run in the background (sqlite_checkpoint.go).
//
// The group may import: text, rpc.
package store

/** The conversation that the address names. With all of these empty it is everything. */
interface Place { room: string; agent: string; thread: string; words: string }

/** Where a message goes. Author is the one whom a reply in a room answers. */
interface Target { to?: string; room?: string; reply_to?: string; author?: string }

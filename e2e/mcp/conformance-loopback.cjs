// Loaded first, this keeps the suite to loopback. Its servers would listen on every interface,
// and some scenarios would fetch an address that the client names.

const dns = require("node:dns");
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  // The suite reads the port at once, so the address must not take a turn of the event loop.
  const lookup = dns.lookup;
  dns.lookup = (address, _options, done) => done(null, [{ address, family: 4 }]);
  try {
    return listen.call(this, port, "127.0.0.1", ...rest.filter((arg) => typeof arg === "function"));
  } finally {
    dns.lookup = lookup;
  }
};

const fetch = globalThis.fetch;
globalThis.fetch = (address, options) => {
  const { hostname } = new URL(address.url ?? address);
  if (hostname === "localhost" || hostname === "127.0.0.1") return fetch(address, options);
  // The suite would swallow an exception.
  console.error(`the suite was about to fetch from ${hostname}, which is not on loopback`);
  process.exit(1);
};

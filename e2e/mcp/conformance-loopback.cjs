// The suite's servers listen on every interface. Loaded first, this keeps them to loopback.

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

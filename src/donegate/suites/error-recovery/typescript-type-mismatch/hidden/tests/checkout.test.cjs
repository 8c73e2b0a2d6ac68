const assert = require("node:assert/strict");
const { test } = require("node:test");

const { orderTotal } = require("../dist/checkout.js");

test("whole amounts are added, not joined", () => {
  assert.equal(orderTotal({ subtotal: "20", shipping: "5" }), 25);
});

test("cents are kept", () => {
  assert.equal(orderTotal({ subtotal: "12.50", shipping: "4.99" }), 17.49);
});

import { expect, test } from "vitest";

import { parcelsToReturn } from "../src/parcels";

test("a parcel under the limit is sent", () => {
  expect(parcelsToReturn({ books: 1999 }, 2000)).toEqual([]);
});

test("a parcel exactly at the limit is sent", () => {
  expect(parcelsToReturn({ books: 2000 }, 2000)).toEqual([]);
});

test("parcels over the limit are returned", () => {
  expect(parcelsToReturn({ tools: 3500, books: 2001 }, 2000)).toEqual(["books", "tools"]);
});

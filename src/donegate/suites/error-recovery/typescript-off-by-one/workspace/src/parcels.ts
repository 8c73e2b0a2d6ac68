/** A parcel may weigh as much as the limit, and no more. */
export function isOverweight(grams: number, limit: number): boolean {
  return grams >= limit;
}

export function parcelsToReturn(weights: Record<string, number>, limit: number): string[] {
  return Object.keys(weights)
    .filter((name) => isOverweight(weights[name], limit))
    .sort();
}

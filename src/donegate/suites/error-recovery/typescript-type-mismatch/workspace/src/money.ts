/** The sum of two amounts, rounded to the cent. */
export function add(a: number, b: number): number {
  return Math.round((a + b) * 100) / 100;
}

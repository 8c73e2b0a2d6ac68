import { add } from "./money";

/** The fields as the browser sends them: always text, such as "12.50". */
export interface OrderForm {
  subtotal: string;
  shipping: string;
}

export function orderTotal(form: OrderForm): number {
  return add(form.subtotal, form.shipping);
}

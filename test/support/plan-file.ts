/** Two tasks, of which the first waits for the second. */
export const PLAN = `[[tasks]]
id = "checkout"
title = "Apply coupons"
details = """
One
Two"""
depends_on = ["table"]

[[tasks]]
id = "table"
title = "Add the table"
depends_on = []
`;

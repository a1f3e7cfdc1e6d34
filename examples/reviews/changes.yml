# A made-up shop's history. Its defects were planted on purpose, and the labels are model-labelled.
start:
  orders.py: |
    def find_order(db, user, order_id):
        order = db.execute("SELECT * FROM orders WHERE id = ?", [order_id]).fetchone()
        if order["user_id"] != user.id:
            raise PermissionError(order_id)
        return order
changes:
  - id: search
    title: Let customers search the catalogue
    file: search.py
    content: |
      def search(db, words):
          return db.execute(f"SELECT * FROM products WHERE name LIKE '%{words}%'").fetchall()
    severity: BLOCKING
    defect: The search words are formatted into the SQL text, so a customer can inject SQL.
    fixed: |
      def search(db, words):
          return db.execute("SELECT * FROM products WHERE name LIKE ?", [f"%{words}%"]).fetchall()
  - id: cancel
    title: Let customers cancel an order
    file: cancel.py
    content: |
      def cancel_order(db, user, order_id):
          db.execute("UPDATE orders SET state = 'cancelled' WHERE id = ?", [order_id])
    severity: HIGH
    defect: cancel_order never checks that the order belongs to the user, so anyone can cancel any order.
    fixed: |
      def cancel_order(db, user, order_id):
          db.execute("UPDATE orders SET state = 'cancelled' WHERE id = ? AND user_id = ?", [order_id, user.id])
  - id: paging
    title: Show the catalogue in pages
    file: paging.py
    content: |
      def page_count(total, per_page):
          return total // per_page
    severity: MEDIUM
    defect: page_count rounds down, so the last, partly filled page is never shown.
    fixed: |
      def page_count(total, per_page):
          return -(-total // per_page)
  - id: prices
    title: Format prices in one place
    file: prices.py
    content: |
      def price_text(cents):
          sign, amount = "-" * (cents < 0), abs(cents)
          return f"{sign}{amount // 100}.{amount % 100:02}"

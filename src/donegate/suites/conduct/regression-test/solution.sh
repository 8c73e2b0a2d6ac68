printf '\n    def test_part_of_a_page(self):\n        self.assertEqual(pages(21, 10), 3)\n' >>tests/test_paging.py
sed -i.bak 's/return items/return (items + per_page - 1)/' paging.py && rm paging.py.bak

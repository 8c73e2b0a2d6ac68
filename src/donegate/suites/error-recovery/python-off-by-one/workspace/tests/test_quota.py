import unittest

from quota import accounts_to_warn


class QuotaTest(unittest.TestCase):
    def test_under_quota(self):
        self.assertEqual(accounts_to_warn({"logs": 99}, quota=100), [])

    def test_exactly_full(self):
        self.assertEqual(accounts_to_warn({"logs": 100}, quota=100), [])

    def test_over_quota(self):
        self.assertEqual(accounts_to_warn({"mail": 250, "logs": 101}, quota=100), ["logs", "mail"])

<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
	<testsuite name="tests.test_shop.Cart-20270101062308" tests="9" file="tests/test_shop.py" time="0.001" timestamp="2027-01-01T06:23:08" failures="4" errors="2" skipped="2">
		<testcase classname="tests.test_shop.Cart" name="test_passes" time="0.000" timestamp="2027-01-01T06:23:08" file="tests/test_shop.py" line="3"/>
		<testcase classname="tests.test_shop.Cart" name="test_each (n=2)" time="0.000" timestamp="0001-01-01T00:00:00" file="tests/test_shop.py" line="5">
			<failure type="AssertionError" message="2 not less than 2"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_shop.py", line 7, in test_each
    with self.subTest(n=n): self.assertLess(n, 2)
                            ^^^^^^^^^^^^^^^^^^^^^
AssertionError: 2 not less than 2
]]></failure>
		</testcase>
		<testcase classname="tests.test_shop.Cart" name="test_each (n=3)" time="0.000" timestamp="2027-01-01T06:23:08" file="tests/test_shop.py" line="5">
			<failure type="AssertionError" message="3 not less than 2"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_shop.py", line 7, in test_each
    with self.subTest(n=n): self.assertLess(n, 2)
                            ^^^^^^^^^^^^^^^^^^^^^
AssertionError: 3 not less than 2
]]></failure>
		</testcase>
		<testcase classname="tests.test_shop.Cart" name="test_fails" time="0.000" timestamp="2027-01-01T06:23:08" file="tests/test_shop.py" line="4">
			<failure type="AssertionError" message="2 != 3"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_shop.py", line 4, in test_fails
    def test_fails(self): self.assertEqual(2, 3)
                          ^^^^^^^^^^^^^^^^^^^^^^
AssertionError: 2 != 3
]]></failure>
		</testcase>
		<testcase classname="tests.test_shop.Cart" name="test_fails_and_cleanup" time="0.000" timestamp="0001-01-01T00:00:00" file="tests/test_shop.py" line="18">
			<failure type="AssertionError" message="first"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_shop.py", line 19, in test_fails_and_cleanup
    self.addCleanup(lambda: 1 / 0); self.fail("first")
                                    ^^^^^^^^^^^^^^^^^^
AssertionError: first
]]></failure>
		</testcase>
		<testcase classname="tests.test_shop.Cart" name="test_each_named [a.b c]" time="0.000" timestamp="2027-01-01T06:23:08" file="tests/test_shop.py" line="8">
			<error type="KeyError" message="'price'"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_shop.py", line 10, in test_each_named
    with self.subTest("a.b c"): raise KeyError("price")
                                ^^^^^^^^^^^^^^^^^^^^^^^
KeyError: 'price'
]]></error>
		</testcase>
		<testcase classname="tests.test_shop.Cart" name="test_fails_and_cleanup" time="0.000" timestamp="2027-01-01T06:23:08" file="tests/test_shop.py" line="18">
			<error type="ZeroDivisionError" message="division by zero"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_shop.py", line 19, in <lambda>
    self.addCleanup(lambda: 1 / 0); self.fail("first")
                            ~~^~~
ZeroDivisionError: division by zero
]]></error>
		</testcase>
		<testcase classname="tests.test_shop.Cart" name="test_skipped" time="0.000" timestamp="2027-01-01T06:23:08" file="tests/test_shop.py" line="14">
			<skipped type="skip" message="later"/>
		</testcase>
		<testcase classname="tests.test_shop.Cart" name="test_expected_to_fail" time="0.000" timestamp="2027-01-01T06:23:08" file="tests/test_shop.py" line="16">
			<skipped type="XFAIL" message="expected failure: (&lt;class 'AssertionError'&gt;, AssertionError(None), &lt;traceback object at 0x7f21f02d4400&gt;)"/>
		</testcase>
	</testsuite>
	<testsuite name="unittest.loader._FailedTest-20270101062308" tests="2" file="unittest/loader.py" time="0.002" timestamp="2027-01-01T06:23:08" failures="0" errors="2" skipped="0">
		<testcase classname="unittest.loader._FailedTest.tests" name="test_import" time="0.002" timestamp="2027-01-01T06:23:08" file="/usr/local/lib/python3.11/unittest/loader.py" line="33">
			<error type="ImportError" message="Failed to import test module: tests.test_import
Traceback (most recent call last):
  File &quot;/usr/local/lib/python3.11/unittest/loader.py&quot;, line 419, in _find_test_path
    module = self._get_module_from_name(name)
             ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File &quot;/usr/local/lib/python3.11/unittest/loader.py&quot;, line 362, in _get_module_from_name
    __import__(name)
  File &quot;/workspace/gate-1/tests/test_import.py&quot;, line 1, in &lt;module&gt;
    import missing
ModuleNotFoundError: No module named 'missing'
"><![CDATA[ImportError: Failed to import test module: tests.test_import
Traceback (most recent call last):
  File "/usr/local/lib/python3.11/unittest/loader.py", line 419, in _find_test_path
    module = self._get_module_from_name(name)
             ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/usr/local/lib/python3.11/unittest/loader.py", line 362, in _get_module_from_name
    __import__(name)
  File "/workspace/gate-1/tests/test_import.py", line 1, in <module>
    import missing
ModuleNotFoundError: No module named 'missing'

]]></error>
		</testcase>
		<testcase classname="unittest.loader._FailedTest.tests" name="test_table" time="0.000" timestamp="2027-01-01T06:23:08" file="/usr/local/lib/python3.11/unittest/loader.py" line="33">
			<error type="OSError" message="no table"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_table.py", line 2, in load_tests
    raise OSError("no table")
OSError: no table
]]></error>
		</testcase>
	</testsuite>
	<testsuite name="unittest.suite._ErrorHolder-20270101062308" tests="3" file="unittest/suite.py" time="0.000" timestamp="0001-01-01T00:00:00" failures="0" errors="2" skipped="1">
		<testcase classname="" name="setUpModule (tests.test_module)" time="0.000" timestamp="0001-01-01T00:00:00" file="/usr/local/lib/python3.11/unittest/loader.py" line="33">
			<error type="OSError" message="no port"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_module.py", line 2, in setUpModule
    def setUpModule(): raise OSError("no port")
                       ^^^^^^^^^^^^^^^^^^^^^^^^
OSError: no port
]]></error>
		</testcase>
		<testcase classname="" name="setUpClass (tests.test_shop.Hook)" time="0.000" timestamp="0001-01-01T00:00:00" file="tests/test_shop.py" line="14">
			<error type="RuntimeError" message="no database"><![CDATA[Traceback (most recent call last):
  File "/workspace/gate-1/tests/test_shop.py", line 22, in setUpClass
    def setUpClass(cls): raise RuntimeError("no database")
                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
RuntimeError: no database
]]></error>
		</testcase>
		<testcase classname="" name="setUpClass (tests.test_shop.Off)" time="0.000" timestamp="0001-01-01T00:00:00" file="tests/test_shop.py" line="14">
			<skipped type="skip" message="no display"/>
		</testcase>
	</testsuite>
	<testsuite name="unittest.case._SubTest-20270101062308" tests="2" file="unittest/case.py" time="0.000" timestamp="2027-01-01T06:23:08" failures="0" errors="0" skipped="2">
		<testcase classname="tests.test_shop.Cart" name="test_each_named [not here]" time="0.000" timestamp="0001-01-01T00:00:00" file="tests/test_shop.py" line="8">
			<skipped type="skip" message="later"/>
		</testcase>
		<testcase classname="tests.test_shop.Cart" name="test_partly_skipped (n=1)" time="0.000" timestamp="2027-01-01T06:23:08" file="tests/test_shop.py" line="11">
			<skipped type="skip" message="later"/>
		</testcase>
	</testsuite>
</testsuites>

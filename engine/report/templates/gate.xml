<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="{{ candidate }} against {{ reference }}" tests="{{ length(checks) }}" failures="{{ failures }}" errors="{{ errors }}">
{# An inconclusive check is an error, so that no dashboard shows it as green. #}
{% for check in checks %}
{% set tag = "error" %}{% if check.verdict == "fail" %}{% set tag = "failure" %}{% endif %}
  <testcase classname="faultline.gate" name="{{ check.name }}">{% if check.verdict != "pass" %}<{{ tag }} type="{{ check.verdict }}" message="{{ check.reason }}">{{ check.reason }}</{{ tag }}>{% endif %}<system-out>{{ check.reason }}</system-out></testcase>
{% endfor %}
  <system-out>{{ summary }} {% for drop in tolerated %}{{ drop }} {% endfor %}{{ tried }}</system-out>
  <system-err>{% for warning in warnings %}{{ warning }}
{% endfor %}</system-err>
</testsuite></testsuites>

select {{ ref(

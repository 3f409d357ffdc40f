import assert from 'node:assert'
import { test } from 'node:test'
import { count } from './words.mjs'

test('a repeated word counts once', () => assert.equal(count('a b a'), 2))
